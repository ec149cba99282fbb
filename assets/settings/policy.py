"""How to talk to a policy server."""

from assets.schema import Section


class PolicySettings(Section):
    pass
