from lorelog.adapters.hook import main

main()
