from bpe.cli import main

main(prog_name="bpe")
