"""Work on the whole store, for all its users: sweep, migrate and reembed."""

import typer

from gieok.cli import FAILED
from gieok.cli.describing import by_name, counted, tally
from gieok.cli.opening import open_memory
from gieok.cli.options import DryRun, Home, Json
from gieok.cli.output import complain, progress_bar, say, say_fields, say_json

commands = typer.Typer()


@commands.command()
def sweep(dry_run: DryRun = False, home: Home = None, json: Json = False) -> None:
    """Do all that is due: learn, summarise, consolidate, expire.

    It serves every user. Work that fails stays due, and the exit code is then 1.
    """
    with open_memory(home) as memory:
        report = memory.sweep(dry_run=dry_run)
    if json:
        say_json({"dry_run": dry_run, **vars(report)})
    else:
        done, expired = ("Would do", "Would expire") if dry_run else ("Done", "Expired")
        say_fields({done: by_name(report.done) or "nothing", expired: tally(report.expired) or "nothing"})
    for message, count in report.errors.items():
        complain(f"{counted(count, 'job')} failed and will be retried. {message}")
    if report.errors:
        raise typer.Exit(FAILED)


@commands.command()
def migrate(home: Home = None) -> None:
    """Bring the database's tables up to date.

    It does so whatever GIEOK_AUTO_MIGRATE says.
    """
    from contextlib import ExitStack

    from gieok.graph import aegra
    from gieok.graph.checkpoints.saver import set_up_tables
    from gieok.memory.opening import open_engine
    from gieok.memory.settings import Settings

    with ExitStack() as closing:
        # No model or embedder is used, so none may stand in the way.
        settings = Settings.load(home=home, auto_migrate=True, model="builtin")
        database = open_engine(closing, settings, check_vectors=False).database
        set_up_tables(database, may_migrate=True)
        aegra.migrate(database)
    say(f"The tables in {database.location} are up to date.")


@commands.command()
def reembed(home: Home = None, json: Json = False) -> None:
    """Make the vectors again, after a change of GIEOK_ENCODER.

    It serves every user. If it is interrupted, running it again resumes.
    """
    from gieok.api import Memory

    with progress_bar("Embedding") as report:
        count = Memory.reembed(home, progress=report)
    say_json({"embedded": count}) if json else say(f"Embedded {counted(count, 'passage')}.")
