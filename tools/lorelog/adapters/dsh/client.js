// DSH joins this script to its own, so any fault in it would stop the whole page. It therefore only loads page/main.js,
// where a fault costs nothing but lorelog's parts. The id is the name in package.json.
window.__ModuleLoader__.load({
  id: 'lorelog-dsh',
  factory: require => ({
    apply(ctx) {
      import(new URL('api/lorelog/main.js', document.baseURI).href)
        .then(main => main.mount(ctx, require('react')))
        .catch(error => console.warn('lorelog:', error))
    },
  }),
})
