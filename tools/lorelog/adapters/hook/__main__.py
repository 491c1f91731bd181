from lorelog.adapters.hook import main

raise SystemExit(main())
