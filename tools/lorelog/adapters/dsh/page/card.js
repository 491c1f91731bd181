// The card above the composer, and the learning row in the chat.
import { Change, Outcome, Proposal, button, pager, problem, tags } from './parts.js'
import { React, h, useAction, useView } from './store.js'

const mark = () => h('span.mark', { 'aria-hidden': true }, '◈')

export function Card() {
  const { data: news, problem: refusal } = useView('news')
  const { act } = useAction()
  const [open, setOpen] = React.useState(false)
  if (!open && !refusal && (!news || news.empty)) return null

  const line = refusal?.message ?? news.line
  const markRead = () => news?.newest && act('mark-read', { change: news.newest })
  const toggle = () => {
    if (open) markRead()
    setOpen(!open)
  }
  const isFaint = !open && !line
  const head = h(
    'button.head',
    { type: 'button', onClick: toggle, 'aria-expanded': open, 'aria-label': `lorelog ${line}`, title: news?.summary },
    mark(),
    !isFaint && h('span.headline', null, line || news.summary),
    !isFaint && h('span.chevron', { 'aria-hidden': true }),
  )
  const dismissal = !open && !refusal && news.dismiss
  return h(
    isFaint ? 'section.root.card.faint' : 'section.root.card',
    { onKeyDown: event => open && event.key === 'Escape' && toggle() },
    h('div.bar', null, head, dismissal && button('×', markRead, { style: 'quiet', 'aria-label': dismissal })),
    open && h(Inbox),
  )
}

function Inbox() {
  const [page, setPage] = React.useState(1)
  const { data, problem: refusal } = useView('inbox', { page })
  const action = useAction()
  if (!data) return refusal ? h('div.body', null, problem(refusal)) : null
  const { words, proposals, changes } = data
  const heading = (key, list) => list.length > 0 && h('h3.heading', null, words[key])
  return h(
    'div.body',
    null,
    problem(refusal),
    heading('inbox.waiting', proposals),
    proposals.map(proposal => h(Proposal, { key: proposal.id, proposal, words, action })),
    pager(data.pager, setPage, words),
    h(Outcome, { action, words }),
    h('div.files', null, data.files.map(file)),
    heading('card.recent', changes),
    changes.map(change => h(Change, { key: change.id, change, words })),
    h('p.muted', null, words['card.more']),
  )
}

const file = ({ name, usage, percent, entries }) =>
  h(
    'details.file',
    { key: name },
    h(
      'summary',
      null,
      h('span.title', null, name),
      h('span.muted', null, usage),
      h(percent >= 95 ? 'progress.meter.full' : 'progress.meter', { max: 100, value: percent, 'aria-label': name }),
    ),
    entries.map((entry, key) => h('p.entry.text', { key }, entry.text, tags(entry.tags))),
  )

/** Drawn from the store, so that it follows the language and shows an undo. Failing that, as the message has it. */
export function Row({ node: { data: source } }) {
  const { data, problem: refusal } = useView('changes', { ids: (source.changes ?? []).join(' ') })
  if (!data && !refusal) return null
  const drawn = data?.changes.map(change => h(Change, { key: change.id, change, words: data.words }))
  return h('div.root.row', null, mark(), h('div.rest', null, drawn?.length ? drawn : h('p.text', null, source.summary)))
}
