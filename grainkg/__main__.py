from grainkg.cli import main

main()
