"""Where work runs, and how a long pass reports its progress and resumes."""
