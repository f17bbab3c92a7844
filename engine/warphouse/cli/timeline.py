from warphouse.cli.commands import group
app = group()
