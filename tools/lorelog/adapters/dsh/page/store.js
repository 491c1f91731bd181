// The page's link to the store: it asks for views, carries out actions, and notices changes.
const POLL = 3_000 // milliseconds
const ADDRESS = new URL('ask', import.meta.url)

export let React // DSH's own

/** `h('p.muted', props, ...children)`. React shows every string as text. */
export function h(type, props, ...children) {
  if (typeof type !== 'string') return React.createElement(type, props, ...children)
  const [tag, ...classes] = type.split('.')
  const className = classes.map(name => `lorelog-${name}`).join(' ') || undefined
  return React.createElement(tag, { className, ...props }, ...children)
}

let shared = { language: 'en', pulse: undefined } // every view is fetched again when either changes
let silence // gives the sentence for when no answer comes
const listeners = new Set()

function share(values) {
  if (Object.entries(values).every(([name, value]) => shared[name] === value)) return
  shared = { ...shared, ...values }
  for (const listener of listeners) listener()
}

function subscribe(listener) {
  listeners.add(listener)
  return () => listeners.delete(listener)
}

/** Never rejects. An answer that is not `ok` has a `message`. */
async function ask(request) {
  try {
    const body = JSON.stringify({ language: shared.language, ...request })
    const response = await fetch(ADDRESS, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body })
    if (response.ok) return await response.json()
  } catch {}
  return { ok: false, code: 'silent', message: silence() }
}

async function takePulse() {
  const { pulse, code } = await ask({ view: 'pulse' })
  share({ pulse: pulse ?? code })
}

export function connect(react, language, saySilent) {
  ;[React, silence] = [react, saySilent]
  share({ language })
  let waiting = false
  const timer = setInterval(async () => {
    if (waiting || document.hidden || !listeners.size) return
    waiting = true
    await takePulse()
    waiting = false
  }, POLL)
  takePulse()
  return { setLanguage: language => share({ language }), close: () => clearInterval(timer) }
}

/** `{data, problem}`. The last data outlasts a problem, so that nothing the person is typing goes away. */
export function useView(view, query = {}) {
  const { language, pulse } = React.useSyncExternalStore(subscribe, () => shared)
  const [state, setState] = React.useState({})
  const [attempt, setAttempt] = React.useState(0)
  const search = `${new URLSearchParams(query)}`
  React.useEffect(() => {
    let current = true
    ask({ view, query: search }).then(answer => {
      if (!current) return
      setState(last => (answer.ok ? { data: answer } : { data: last.data, problem: answer }))
      // These pass by themselves, and may do so between two pulses.
      if (['silent', 'busy'].includes(answer.code)) setTimeout(() => current && setAttempt(attempt + 1), 3 * POLL)
    })
    return () => void (current = false)
  }, [view, search, language, pulse, attempt])
  return state
}

/** `act(action, form)` gives the answer. That is also the `outcome`, unless it is a refusal that the caller shows. */
export function useAction() {
  const [busy, setBusy] = React.useState(false)
  const [outcome, setOutcome] = React.useState()
  async function act(action, form, { showsRefusal } = {}) {
    setBusy(true)
    setOutcome()
    const answer = await ask({ action, form })
    await takePulse()
    setBusy(false)
    if (answer.ok || !showsRefusal) setOutcome(answer)
    return answer
  }
  return { act, busy, outcome, setOutcome }
}
