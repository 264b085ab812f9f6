from dbmine.cli import main

main()
