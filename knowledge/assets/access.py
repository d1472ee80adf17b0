"""Who may do what with an asset. Names are taken on trust: this steers agents, and does not confine them."""

import msgspec

from .records import Asset, Binding


class Actor(msgspec.Struct, frozen=True, kw_only=True):
    """With no user, it acts for whoever owns the store."""

    user: str | None = None
    agent: str | None = None
    task: str | None = None
    framework: str | None = None
    teams: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()

    def names(self, kind: str) -> tuple[str, ...]:
        single = {"user": self.user, "agent": self.agent, "task": self.task, "framework": self.framework}
        found = {"team": self.teams, "role": self.roles}.get(kind) or (single.get(kind),)
        return tuple(" ".join(each.split()) for each in found if each)

    def is_called(self, kind: str, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.names(kind))


def binding_for(asset: Asset, actor: Actor) -> Binding | None:
    """The strongest of those that name the actor."""
    own = (
        each for each in asset.bindings if each.enabled and actor.is_called(each.target_type, each.target_id)
    )
    return max(own, key=lambda each: (each.required, each.priority), default=None)


def refusal(asset: Asset, actor: Actor, permission: str) -> str | None:
    """Why not, in the order: a deny, the owner, an allow, the visibility."""
    rules = [
        each
        for each in asset.acl
        if permission in each.permissions and actor.is_called(each.subject_type, each.subject_id)
    ]
    if any(each.effect != "allow" for each in rules):
        return f"its ACL denies {permission}"
    if actor.is_called("user", asset.owner_id) or rules:
        return None
    if permission not in ("read", "use"):
        return None if actor.user is None else f"only its owner, or an ACL entry, gives {permission}"
    is_bound = any(
        each.enabled
        and each.target_type == asset.visibility
        and actor.is_called(each.target_type, each.target_id)
        for each in asset.bindings
    )
    is_visible = {
        "private": actor.user is None,
        "project": True,
        "team": any(actor.is_called("team", team) for team in asset.team_ids),
    }.get(asset.visibility, is_bound)
    return None if is_visible else f"its visibility is {asset.visibility}"


def unusable(asset: Asset, actor: Actor) -> str | None:
    """Why it may not be handed to this actor."""
    if asset.status != "approved":
        return f"its status is {asset.status}"
    return "it has expired" if asset.expired else refusal(asset, actor, "use")
