// Puts lorelog's three parts into DSH's page. They decide nothing, and their words come from lorelog/panel/card.
import { Card, Row } from './card.js'
import { Lessons } from './lessons.js'
import { connect } from './store.js'

const NAME = 'lorelog'
const WORDS = {
  en: { section: 'Lessons', silent: 'lorelog is not answering. “lorelog status” may say why.' },
  zh: { section: '经验', silent: 'lorelog 没有响应，可运行“lorelog status”查看原因。' },
}

// The chat draws no message of a plugin's unless it is told how.
const ROW = {
  kind: NAME,
  target: 'chat',
  match({ type, seq, data }) {
    const source = type === 'user/message' && data?.source
    return source?.kind === `plugin:${NAME}` && source.form === 'notice' ? { id: `${seq}`, role: 'start' } : null
  },
  start: (_, { event }) => ({ seq: event.seq, source: event.data.source }),
  update: ({ state }) => state,
  buildViewNode: ({ key, id, state, start }) => ({
    key,
    id,
    kind: NAME,
    target: 'chat',
    anchorSeq: state.seq,
    location: start.location,
    visibility: 'visible',
    data: state.source,
  }),
}

export function mount(ctx, react) {
  ctx.effect(() => {
    const href = new URL('style.css', import.meta.url).href
    const link = document.head.appendChild(Object.assign(document.createElement('link'), { rel: 'stylesheet', href }))
    return () => link.remove()
  })
  ctx.inject(['slots', 'locale'], page => {
    const { slots, locale } = page
    const fill = (name, options, Component) =>
      slots.inject(name, () => slots.register({ name, locale: NAME, ...options }, Component))
    page.effect(() => locale.register(NAME, WORDS))
    const t = locale.bind(NAME)
    const { setLanguage, close } = connect(react, locale.getLocale().active, () => t('silent'))
    page.effect(() => close)
    page.on('locale/change', () => setLanguage(locale.getLocale().active))

    fill('conversation.input.dock', { id: NAME, order: 100 }, Card)
    fill('settings.section', { id: NAME, order: 100, label: () => t('section') }, Lessons)
    page.inject(['uiConversation'], chat => {
      chat.uiConversation.events.register(ROW)
      fill('conversation.chat.node', { key: NAME }, Row)
    })
  })
}
