from hetermpc.cli import main

main(prog_name="hetermpc")
