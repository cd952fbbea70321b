from tutorium.cli.main import main

main()
