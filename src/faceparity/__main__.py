from faceparity.cli.app import main

main()
