// What the card, the row and the settings section have in common. `words` is a view's labels, by their keys.
import { React, h, useAction, useView } from './store.js'

/** The second click of a double click is dropped, since another item may have moved under the pointer. */
export const button = (label, onClick, { style = 'plain', ...props } = {}) =>
  h(`button.button.${style}`, { type: 'button', onClick: event => event.detail > 1 || onClick(), ...props }, label)

export const tags = texts => texts.map(text => h('span.tag', { key: text }, text))
export const notes = (style, texts) => texts.map((text, key) => h(`p.${style}`, { key }, text))

const reveal = element => element?.scrollIntoView({ block: 'nearest' })

export function problem(refusal) {
  if (!refusal || refusal.ok) return null
  const detail = refusal.detail && h('p.text', null, refusal.detail)
  return h('div.problem', { role: 'alert', ref: reveal }, h('p', null, refusal.message), detail)
}

/** How the last action went, with a way to take it back. */
export function Outcome({ action: { outcome, setOutcome }, words }) {
  if (!outcome?.ok) return problem(outcome)
  const said = h('span', { role: 'status' }, outcome.message)
  const onUndone = ({ message }) => setOutcome({ ok: true, message })
  return h('div.outcome', null, h(Undoable, { key: outcome.change, change: outcome.change, words, onUndone }, said))
}

export function pager({ number, count, label }, setPage, words) {
  const turn = (key, to) => button(words[key], () => setPage(to), { disabled: to < 1 || to > count })
  const place = h('span.muted', null, label)
  return count > 1 && h('div.actions', null, turn('pager.previous', number - 1), place, turn('pager.next', number + 1))
}

const LINES = { '+': 'ins.line', '-': 'del.line', ' ': 'div.line' }

export function edits(list) {
  const piece = ([text, changed], key) => (changed ? h('mark', { key }, text) : text)
  const line = ({ sign, pieces }, key) => h(LINES[sign] ?? 'div.label', { key }, pieces.map(piece))
  return list.map((edit, key) =>
    h(
      'div',
      { key },
      h('p.title', null, edit.title, tags(edit.tags)),
      edit.rows.length > 0 && h('div.diff', null, edit.rows.map(line)),
    ),
  )
}

export function Proposal({ proposal, words, action: { act, busy } }) {
  const { id, quote, stale } = proposal
  const decide = verdict => () => act('decide', { id, verdict })
  return h(
    'article.item',
    null,
    edits(proposal.edits),
    quote && h('blockquote.quote', null, h('p.text', null, quote.text), h('p.muted', null, quote.source)),
    notes('warning', proposal.warnings),
    notes('muted', proposal.reasons),
    h(
      'div.actions',
      null,
      h('span.muted.rest', null, proposal.byline),
      button(words['do.reject'], decide('reject'), { disabled: busy }),
      button(words['do.approve'], decide('approve'), { style: 'primary', disabled: busy || stale }),
    ),
  )
}

export function Change({ change, words }) {
  const line = ([what, text], key) => h('p', { key }, h('span.muted', null, what), ' ', h('span.words', null, text))
  return h(
    change.undone ? 'div.change.undone' : 'div.change',
    null,
    h(
      Undoable,
      { change: change.undoable && change.id, words },
      change.lines.map(line),
      h('p.muted', null, change.byline, tags(change.tags)),
    ),
  )
}

function Undoable({ change, words, onUndone, children }) {
  const [planning, setPlanning] = React.useState(false)
  const opener = change && !planning && button(words['do.undo'], () => setPlanning(true), { style: 'quiet' })
  return h(
    React.Fragment,
    null,
    h('div.actions', null, h('div.rest', null, children), opener),
    change && planning && h(UndoPlan, { change, onUndone, close: () => setPlanning(false) }),
  )
}

/** Shows what an undo would do. The store refuses it if that is no longer so. */
function UndoPlan({ change, onUndone, close }) {
  const { data: plan, problem: refusal } = useView('undo', { change })
  const { act, busy, outcome } = useAction()
  if (!plan) return problem(refusal)
  async function confirm() {
    const answer = await act('take-back', plan.form)
    if (!answer.ok) return
    close()
    onUndone?.(answer)
  }
  return h(
    'div.item',
    null,
    h('p.muted', null, plan.lead),
    edits(plan.edits),
    notes('warning', plan.warnings),
    problem(outcome),
    h(
      'div.actions',
      null,
      button(plan.words['do.cancel'], close),
      plan.confirm && button(plan.confirm, confirm, { style: 'primary', disabled: busy }),
    ),
  )
}
