"""Work that can pause when a frame's budget is spent. Nothing here knows any geometry.

- `budget`: `Budget`, and `Task`, the base of the compiled searches that can pause.
- `jobs`: the public `Job`, and the scheduler that runs a world's jobs in order of priority.
- `lock`: the lock that a map shares with its worlds, and the guard round an edit.
- `starvation`: what a search does when edits keep making it start over.
- `rewinding`: takes a job back to an earlier point, for a rollback.
"""
