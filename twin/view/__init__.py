"""`--view`: a live 3D view in the browser. A process of its own serves it, so it cannot delay a cycle."""
