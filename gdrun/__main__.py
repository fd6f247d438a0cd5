"""`python -m gdrun`"""

from gdrun.cli import main

main()
