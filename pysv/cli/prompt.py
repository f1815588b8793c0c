"""pysv prompt"""

import click

from pysv.challenge import draw_prompt
from pysv.files import load_profile
from pysv.status import PysvError
from pysv.tables.challenge import PROMPT_LENGTH


@click.command()
@click.argument("path", metavar="PROFILE")
@click.option("--length", default=PROMPT_LENGTH, show_default=True, help="Words in the prompt.")
def prompt(path: str, length: int) -> None:
    """Draw the word indices for one attempt against a challenge profile."""
    method = load_profile(path).method
    if not method.is_challenge:
        raise PysvError(f"{path}: the method is {method.name}; only challenge takes a prompt")
    click.echo(",".join(map(str, draw_prompt(length))))
