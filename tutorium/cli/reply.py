"""`tutorium reply`."""

import typer

app = typer.Typer()
reply = typer.Typer(no_args_is_help=True, help="Write several tutor replies, filter them and rank them.")
app.add_typer(reply, name="reply")
