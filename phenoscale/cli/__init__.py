"""The command line: parse options, call a workflow, print. Heavy imports wait for their command."""
