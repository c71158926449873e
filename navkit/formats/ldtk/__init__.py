"""Projects of the LDtk editor, from version 0.4 on. Start at `project.LDtkProject`."""
