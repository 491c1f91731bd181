// The routes of lorelog's parts of DSH's web page. Those of `connection` lie behind DSH's login and its checks of
// Origin and Host, which those of `webServer` do not.
import { readdirSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { extname } from 'node:path'

const FILES = new URL('page/', import.meta.url)
const TYPES = { '.js': 'text/javascript', '.css': 'text/css' }
const MAX_BODY = 200_000 // bytes; many times the longest lesson

const reply = (body, type, status = 200) =>
  new Response(body, { status, headers: { 'Content-Type': `${type}; charset=utf-8`, 'Cache-Control': 'no-store' } })

/** `ask` takes the text of a request to the child, and gives its answer or undefined. */
export function servePage(ctx, ask) {
  async function relay(request) {
    const body = await request.arrayBuffer()
    if (body.byteLength > MAX_BODY) return reply(`The body is over ${MAX_BODY} bytes.`, 'text/plain', 413)
    const answer = await ask(new TextDecoder().decode(body))
    return answer ? reply(JSON.stringify(answer), 'application/json') : reply('No answer.', 'text/plain', 503)
  }

  // Being nested, this holds up no profile that has no web page.
  ctx.inject(['connection'], ({ connection }) => {
    const route = (name, method, fetch) =>
      connection.fetch.register({ path: `/api/lorelog/${name}`, methods: [method], requestBody: 'buffered', fetch })
    route('ask', 'POST', relay)
    for (const name of readdirSync(FILES).filter(name => extname(name) in TYPES)) {
      route(name, 'GET', async () => reply(await readFile(new URL(name, FILES)), TYPES[extname(name)]))
    }
  })
}
