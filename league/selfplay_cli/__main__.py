from selfplay_cli.main import main

main()
