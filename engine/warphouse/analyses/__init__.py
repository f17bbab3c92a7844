"""The queries behind each command. They select from views and say how people should see the columns."""
