"""The worker, which turns requests into stored attempts. It imports only the standard library.

guardian (`main`)      runs none of the user's code, and ends everything when the driver goes
└ parent (`warming`)   has imported the user's module, if it is still safe to fork after that
  └ slot (`slot`)      one for each job: forks, waits, and stores the attempt
    └ trial (`trial`)  calls the function or becomes the command, watched by `probe`
"""
