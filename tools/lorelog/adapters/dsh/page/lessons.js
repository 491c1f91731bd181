// The section of DSH's settings: lessons and recipes, their drafts, and how they are used.
import { Outcome, Proposal, button, notes, pager, problem, tags } from './parts.js'
import { React, h, useAction, useView } from './store.js'

const TABS = { lesson: 'lesson.title', recipe: 'recipe.title', settings: 'card.options' }

export function Lessons() {
  const [tab, setTab] = React.useState('lesson')
  const [editing, setEditing] = React.useState() // the form as it was opened, with the version that it showed
  const { data, problem: refusal } = useView('options')
  const action = useAction()
  if (!data) return h('section.root.settings', null, problem(refusal))
  const { words } = data
  const opener = ([name, key]) =>
    button(words[key], () => setTab(name), { key, style: 'tab', role: 'tab', 'aria-selected': name === tab })
  return h(
    'section.root.settings',
    null,
    h('h2.name', null, words['menu.lessons']),
    editing
      ? h(Editor, { ...editing, words, action, close: () => setEditing() })
      : h(
          React.Fragment,
          null,
          h('div.tabs', { role: 'tablist' }, Object.entries(TABS).map(opener)),
          problem(refusal),
          h(Outcome, { action, words }),
          tab === 'settings' ? h(Options, { ...data, action }) : h(List, { key: tab, noun: tab, action, setEditing }),
        ),
  )
}

function List({ noun, action, setEditing }) {
  const [query, setQuery] = React.useState({ noun, q: '', page: 1 })
  const { data, problem: refusal } = useView('advice', query)
  if (!data) return problem(refusal)
  const { words, fields } = data
  const edit = form => () => setEditing({ fields, opened: form })
  const field = ([label, text], key) => h('p.field', { key }, h('span.muted', null, label), h('span.text', null, text))
  const item = ({ form, ...shown }) => {
    const verb = verb =>
      button(words[`do.${verb}`], () => action.act('act', { id: form.id, seen: form.seen, verb }), {
        key: verb,
        disabled: action.busy,
      })
    return h(
      'article.item',
      { key: form.id },
      h('p.title', null, shown.title, tags(shown.tags)),
      shown.fields.map(field),
      notes('warning', shown.warnings),
      h('div.actions', null, button(words['do.edit'], edit(form)), shown.verbs.map(verb)),
    )
  }
  const filter = words['advice.filter']
  const onChange = event => setQuery({ noun, q: event.target.value, page: 1 })
  return h(
    React.Fragment,
    null,
    h('p.muted', null, data.lead),
    data.drafts.map(proposal => h(Proposal, { key: proposal.id, proposal, words, action })),
    h(
      'div.actions',
      null,
      h('input.input.rest', { type: 'search', value: query.q, onChange, placeholder: filter, 'aria-label': filter }),
      button(data.add, edit({ noun }), { style: 'primary' }),
    ),
    data.items.length ? data.items.map(item) : h('p.muted', null, data.empty),
    pager(data.pager, page => setQuery({ ...query, page }), words),
  )
}

/** A refused form keeps what was typed. Once the person has been shown the newer version, saving again goes ahead. */
function useForm(initial, name, action, onSaved) {
  const [form, setForm] = React.useState(initial)
  const [refusal, setRefusal] = React.useState()
  async function onSubmit(event) {
    event.preventDefault()
    const outcome = await action.act(name, form, { showsRefusal: true })
    setRefusal(outcome)
    if (outcome.ok) onSaved()
    else if (outcome.seen) setForm(typed => ({ ...typed, seen: outcome.seen }))
  }
  return { form, setForm, refusal, onSubmit }
}

const closing = (words, cancel, busy) =>
  h(
    'div.actions',
    null,
    button(words['do.cancel'], cancel),
    h('button.button.primary', { disabled: busy }, words['do.save']),
  )

function Editor({ fields, opened, words, action, close }) {
  // Only what is typed is sent, so saving again after a conflict keeps the other fields' newer text.
  const { noun, id, seen } = opened
  const { form, setForm, refusal, onSubmit } = useForm({ noun, id, seen }, 'save-advice', action, close)
  const field = ({ name, label, hint, long, required }, index) =>
    h(
      'label.labelled',
      { key: name },
      label,
      h(long ? 'textarea.input' : 'input.input', {
        value: form[name] ?? opened[name] ?? '',
        onChange: event => setForm({ ...form, [name]: event.target.value }),
        placeholder: hint,
        autoFocus: index === 0,
        disabled: action.busy,
        required,
      }),
    )
  return h('form.form', { onSubmit }, fields.map(field), problem(refusal), closing(words, close, action.busy))
}

function Options({ seen, tables, words, action }) {
  const { form, setForm, refusal, onSubmit } = useForm(undefined, 'save-settings', action, () => setForm())
  function control({ name, control, value: saved, choices, range }) {
    const value = form?.values[name] ?? saved
    const set = text => setForm({ seen, ...form, values: { ...form?.values, [name]: `${text}` } })
    const props = { value, onChange: event => set(event.target.value), disabled: action.busy }
    if (control === 'switch') {
      const onChange = event => set(event.target.checked)
      return h('input.switch', { ...props, type: 'checkbox', role: 'switch', checked: value === 'true', onChange })
    }
    const option = ([value, label]) => h('option', { key: value, value }, label)
    if (control === 'choice') return h('select.input', props, choices.map(option))
    return h('input.input', range ? { ...props, type: 'number', min: range[0], max: range[1], required: true } : props)
  }
  const setting = field => h('label.setting', { key: field.name }, h('span.rest', null, field.label), control(field))
  return h(
    'form.form',
    { onSubmit },
    tables.map(({ title, fields }) => h('div', { key: title }, h('h3.heading', null, title), fields.map(setting))),
    form && h('div.sticky', null, problem(refusal), closing(words, () => setForm(), action.busy)),
  )
}
