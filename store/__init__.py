"""Connections, migrations, stored text and its indexes, deletion and retention."""
