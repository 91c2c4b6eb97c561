"""The `newir` command."""

import click

from newir.cli import converting, inspecting, machine, running
from newir.cli.mistakes import run_command


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="newir", message="newir %(version)s")
@click.pass_context
def commands(context: click.Context) -> None:
    """Look at, run and convert models that newir or Paddle saved. MODEL is a folder, a prefix or a file."""
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


commands.add_command(inspecting.inspect)
commands.add_command(converting.translate)
commands.add_command(converting.view)
commands.add_command(running.run)
commands.add_command(running.bench)
commands.add_command(converting.export)
commands.add_command(machine.doctor)
commands.add_command(machine.cache)


def main() -> None:
    run_command(commands, "newir")
