"""How a project is asked for. Names are compared in any letter case."""


def project_name(given: str) -> str:
    """With or without `project:` before it."""
    name = given.strip()
    return name[len("project:") :] if name.lower().startswith("project:") else name
