// lorelog's plugin for DeepSeek Harness. It decides nothing: it relays to a Python child (shared/wire.py), and when
// the child has no answer, DSH carries on as it would without lorelog. From here DSH's packages cannot be imported.
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { createRequire } from 'node:module'
import { createInterface } from 'node:readline'
import { servePage } from './web.mjs'

export const name = 'lorelog'
export const inject = ['llm', 'systemPrompt', 'tools']

// Milliseconds that the child may take. Its time stands still while it waits for a model.
const SLOW = 60_000
const PATIENCE = { hello: 20_000, tool: SLOW, card: SLOW, compact: SLOW, review: Infinity, otherwise: 5_000, exit: 3_000 }
const STEADY = 60_000 // a child that has lived this long was no part of a crash loop
const BACKLOG = 5_000 // the most events that are sent at once
const SAID = new Set(['user/message', 'assistant/message', 'tool/call', 'tool/result'])

/** One process. Its requests resolve to undefined once it has failed. */
class Child {
  #waiting = new Map()
  #lastId = 0
  #process
  #ended

  constructor([program, ...words], onFailure) {
    const process = (this.#process = spawn(program, words, { windowsHide: true }))
    let complaint = ''
    this.#ended = new Promise(resolve => process.on('close', resolve))
    this.onFailure = onFailure
    process.on('error', error => this.#fail(`could not start (${error.code})`))
    process.on('close', (code, signal) => this.#fail(`ended (${signal ?? code})`, complaint))
    process.stdin.on('error', () => {}) // 'close' follows
    process.stderr.on('data', data => (complaint = (complaint + data).slice(-500)))
    createInterface({ input: process.stdout }).on('line', line => this.#receive(line).catch(() => {}))
  }

  ask(method, params, callBack) {
    return new Promise(resolve => {
      if (!this.#waiting) return resolve()
      const id = ++this.#lastId
      const request = { method, callBack, resolve }
      this.#send(request, { id, method, params })
      this.#waiting.set(id, request)
    })
  }

  async close() {
    this.onFailure = () => {}
    this.#process.stdin.end()
    const timer = setTimeout(() => this.#fail('did not exit'), PATIENCE.exit)
    await this.#ended
    clearTimeout(timer)
  }

  #send(request, message) {
    const patience = PATIENCE[request.method] ?? PATIENCE.otherwise
    this.#process.stdin.write(JSON.stringify(message) + '\n')
    if (patience < Infinity) request.timer = setTimeout(() => this.#fail(`hung on ${request.method}`), patience)
  }

  async #receive(line) {
    const { id, result, callback } = JSON.parse(line)
    const request = this.#waiting.get(id)
    clearTimeout(request.timer)
    if (callback) {
      const answer = await request.callBack(callback).catch(failed)
      if (this.#waiting) this.#send(request, { id, answer })
    } else {
      this.#waiting.delete(id)
      request.resolve(result ?? undefined)
    }
  }

  #fail(how, complaint = '') {
    const waiting = this.#waiting
    if (!waiting) return
    this.#waiting = undefined
    this.#process.kill('SIGKILL')
    this.onFailure(`The Python child ${how}.`, complaint)
    for (const { timer, resolve } of waiting.values()) {
      clearTimeout(timer)
      resolve()
    }
  }
}

/** Keeps a child running. One that fails again and again is restarted ever more slowly, and nothing waits for it. */
class Relay {
  #child
  #started
  #ready = false
  #strikes = 0
  #notBefore = 0
  #mishaps = []

  constructor(command, version, onHello, warn) {
    Object.assign(this, { command, version, onHello, warn })
    this.#start()
  }

  async available() {
    if (!this.#child && Date.now() >= this.#notBefore) this.#start()
    if (!this.#ready && this.#strikes < 2) await this.#started
    return this.#ready
  }

  async ask(method, params, callBack) {
    // A ready child is written to at once, as DSH may be about to exit.
    return this.#ready || (await this.available()) ? this.#child?.ask(method, params, callBack) : undefined
  }

  close() {
    this.#notBefore = Infinity
    this.#ready = false
    return this.#child?.close()
  }

  #start() {
    const born = Date.now()
    const child = (this.#child = new Child(this.command, (mishap, complaint) => {
      this.#strikes = (Date.now() - born < STEADY ? this.#strikes : 0) + (this.#ready ? 1 : 2)
      this.#notBefore = this.#strikes < 2 ? 0 : Date.now() + Math.min(500 * 2 ** this.#strikes, STEADY)
      this.#child = undefined
      this.#ready = false
      this.#mishaps = [...this.#mishaps.slice(-9), mishap]
      this.warn(`${mishap} ${complaint}`)
    }))
    this.#started = child.ask('hello', { mishaps: this.#mishaps, version: this.version }).then(hello => {
      if (child !== this.#child) return
      this.#ready = true
      this.#mishaps = []
      if (hello) this.onHello(hello)
    })
  }
}

const failed = error => ({ finish: { kind: 'error', failure: { code: error?.code, message: String(error?.message) } } })

const message = (text, source) => ({
  id: randomUUID(),
  role: 'user',
  content: [{ type: 'text', text }],
  source: { kind: `plugin:${name}`, ...source },
})

const answerIn = (chunks, signal) => ({
  text: chunks.map(chunk => (chunk.type === 'text-delta' ? chunk.text : '')).join(''),
  finish: chunks.find(chunk => chunk.type === 'finish')?.reason,
  cancelled: signal?.aborted,
})

async function collect(stream) {
  const chunks = []
  for await (const chunk of stream) chunks.push(chunk)
  return chunks
}

/** One call without tools, thinking as little as the model can: thought would use up a short answer's tokens. */
async function complete(ctx, { route, system, prompt, timeout }, cancel) {
  const signal = AbortSignal.any([AbortSignal.timeout(Math.ceil(timeout * 1000)), ...(cancel ? [cancel] : [])])
  const effort = (await ctx.llm.resolveModelInfo(route.provider, route.model, signal)).reasoning?.efforts[0]?.id
  const options = { ...route, ...(effort && { reasoningEffort: effort }), system, messages: [message(prompt)], signal }
  return answerIn(await collect(ctx.llm.stream(options)), cancel)
}

function versionOfDsh(ctx) {
  try {
    return createRequire(ctx.get('profileContext').installAnchor)('@deepseek-ai/dsh/package.json').version
  } catch {
    return ''
  }
}

export async function apply(ctx, config) {
  const warn = problem => void ctx.logger.warn(`lorelog: ${problem}`)
  const offered = new Set()
  const relay = new Relay(config.command, versionOfDsh(ctx), ({ tools }) => tools.forEach(offer), warn)
  ctx.effect(() => () => relay.close())
  servePage(ctx, body => relay.ask('card', { body }))

  const memos = new WeakMap()
  const memo = session => {
    if (!memos.has(session)) memos.set(session, { unrecorded: session.seq, turnStart: session.seq, request: [] })
    return memos.get(session)
  }

  async function ask(method, session, params, callBack) {
    try {
      const { provider, model } = session?.requestHeader()?.config ?? {}
      return await relay.ask(method, { header: session?.header, route: { provider, model }, ...params }, callBack)
    } catch (error) {
      warn(error)
    }
  }

  /** Asks with what has been said since the child last confirmed it, or since `from` if that is earlier. */
  async function report(method, session, params, callBack, from = Infinity) {
    const { unrecorded } = memo(session)
    const [end, events] = [session.seq, []]
    for (let seq = Math.max(Math.min(from, unrecorded), end - BACKLOG); seq < end; seq++) {
      const event = session.eventAt(seq)
      if (SAID.has(event.type)) events.push({ ...event, data: { ...event.data, stream: undefined } })
    }
    const result = await ask(method, session, { events, unrecorded, ...params }, callBack)
    if (result?.recorded) memo(session).unrecorded = end
    return result
  }

  function offer(tool) {
    if (offered.has(tool.name)) return
    const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
    const execute = async (args, { agent }) => {
      const result = await ask('tool', agent?.session, { name: tool.name, arguments: args })
      if (!result?.ok) throw new Error(result?.message ?? 'lorelog did not answer. Carry on without it.')
      return result.message
    }
    try {
      ctx.tools.register({ ...tool, output, execute })
      offered.add(tool.name)
    } catch (error) {
      warn(error) // another plugin has that name
    }
  }

  const review = session => ask('review', session, {}, question => complete(ctx, question))

  async function endTurn(session, reason) {
    const { turnStart, agent } = memo(session)
    await report('end_turn', session, { turnStart, reason }, undefined, turnStart)
    await review(session)
    await agent?.whenIdle()
    const learned = agent && (await ask('learned', session))
    if (!learned?.text) return
    while (agent.status === 'running') await agent.whenIdle() // a row must not come between a call and its result
    const row = message(learned.text, { form: 'notice', summary: learned.summary, changes: learned.changes })
    session.append('user/message', row, { surfaceOp: 'append' })
  }

  // A step's tools are listed before any listener can wait for them.
  ctx.on('agent/created', async () => void (await relay.available().catch(warn)))

  ctx.systemPrompt.section({ name, order: 100, text: '', interpolate: false })
  ctx.on('system-prompt/assemble', async (_, { agent }, next) => {
    const assembly = await next()
    if (!agent) return assembly
    const kept = memo(agent.session)
    const text = (kept.prompt = (await ask('prompt', agent.session)) ?? kept.prompt ?? '')
    return { ...assembly, sections: assembly.sections.map(one => (one.name === name ? { ...one, text } : one)) }
  })

  ctx.on('agent/pre-step', async ({ agent, messages, step }, next) => {
    const decision = await next()
    // Adding to a step that has nothing to enter would make the model answer once more.
    if (decision.kind !== 'enter' || (!decision.messages.length && (step === 1 || messages.length))) return decision
    const kept = Object.assign(memo(agent.session), { agent })
    const said = decision.messages.filter(one => one.source?.kind === 'user')
    if (said.length) kept.request = said
    const { advice } = (await report('step', agent.session, { request: kept.request })) ?? {}
    if (!advice) return decision
    return { ...decision, messages: [...decision.messages, message(advice, { form: 'instructions' })] }
  })

  ctx.on('tools/pre-execute', async ({ agent, name, arguments: args }, next) => {
    const verdict = await next()
    if (!agent || verdict.kind === 'deny' || verdict.kind === 'cancel') return verdict
    const reason = await ask('before_tool', agent.session, { name, arguments: args })
    return reason ? { kind: 'deny', reason, info: { name: 'LorelogRule', code: 'LORELOG_RULE' } } : verdict
  })

  // Unlike post-execute, this sees only calls that ran, so nobody's denial is taken for a failure.
  const afterTool = async ({ agent, name, arguments: args, signal }, next) => {
    const result = await next()
    if (!agent || signal?.aborted) return result
    const { kind, exitCode, timedOut, aborted, stopped } = result.value ?? {}
    const { isError, error, content } = result
    const status = { kind, exitCode, timedOut, aborted, stopped }
    await ask('after_tool', agent.session, { name, arguments: args, result: { isError, error, content, status } })
    return result
  }
  ctx.on('tools/execute', afterTool, { prepend: true })

  ctx.on('session/event', (session, { type, seq, data }) => {
    if (type === 'turn/start') memo(session).turnStart = seq
    if (type === 'turn/end') endTurn(session, data.reason?.kind).catch(warn)
    if (type === 'compaction/summary') ask('compacted', session)
    if (type === 'request/header') review(session) // of turns that an earlier run did not get to
  })

  async function* summarize(session, { provider, model, messages, signal }, next) {
    let own
    const ownChunks = () => (own ??= collect(next()))
    const callBack = async asked => (asked.route ? complete(ctx, asked, signal) : answerIn(await ownChunks(), signal))
    const info = await ctx.llm.resolveModelInfo(provider, model, signal).catch(() => {})
    const params = { provider, model, messages, window: info?.context?.contextWindow }
    const text = await report('compact', session, params, callBack)
    if (!text) return yield* await ownChunks()
    yield { type: 'block-start', index: 0, blockType: 'text' }
    yield { type: 'text-delta', index: 0, text }
    yield { type: 'block-end', index: 0, block: { type: 'text', text } }
    yield* ((await own?.catch(() => {})) ?? []).filter(chunk => chunk.type === 'usage')
    yield { type: 'finish', reason: { kind: 'stop' } }
  }

  ctx.on('llm/stream', (options, next) => {
    const session = options.purpose === 'compaction' && ctx.get('sessions')?.get(options.sessionId)
    return session ? summarize(session, options, next) : next()
  })

  if (config.handshake && (await relay.available())) console.log(config.handshake) // for `lorelog install`
}
