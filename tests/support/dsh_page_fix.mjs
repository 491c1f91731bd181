// As published on PyPI, DSH's web page does not start: one of its rows cannot import a package that the executable
// holds only below another. This resolves it from there, and starts the row again.
import { registerHooks } from 'node:module'

const MISSING = '@deepseek-ai/dsh-host-directory-picker'

export const inject = ['appReady', 'loader']

export function apply(ctx) {
  registerHooks({
    resolve(specifier, context, next) {
      if (specifier !== MISSING) return next(specifier, context)
      return next(specifier, { ...context, parentURL: next(`${MISSING}-browse`, context).url })
    },
  })
  ctx.appReady.onReady(() => [...ctx.loader.entries()].find(({ options }) => options.id === 'workspace-controller').init())
}
