from ipbp_cli.main import main

main()
