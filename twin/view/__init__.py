"""`--view`: a live 3D view in the browser. A process of its own serves it, so it cannot delay a cycle."""

from twin.app.session import Session
from twin.control.cycle import Observer


def open_view(session: Session) -> Observer:
    from twin.view.observer import View

    return View(session)
