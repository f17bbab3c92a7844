from warphouse.cli import main

main()
