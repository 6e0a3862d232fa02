"""The worker, which turns requests into stored attempts. It imports only the standard library.

overseer (`main`)         runs none of the user's code; has a thread for each `job`, and watches
└ parent (`warming`)      has imported the user's module, if it is still safe to fork after that
  └ forker (`forker`)     one for each job: forks and waits
    └ trial (`trial`)     calls the function or becomes the command
"""
