error-improvement:
  mode: strict
  lessons:
    - {id: l-1, title: Check the branch, mistake: Pushed to main, prevention: Look at the branch first, scope: git, keywords: "push, branch", confirmed: true}
    - {id: l-2, title: Nobody confirmed this, prevention: Wait}
    - {id: l-3, title: Switched off, prevention: Rest, confirmed: true, enabled: false}
    - {id: l-4, title: Check the branch, prevention: Fetch first, confirmed: true}
  recipes:
    - {id: r-1, title: Clear the cache, problem: Stale build, solution: Delete .cache and rebuild, keywords: cache, confirmed: true}
