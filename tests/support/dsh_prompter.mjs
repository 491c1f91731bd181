// Stands in for a person at DSH's web page: starts one session and sends it one prompt.
export const inject = ['sessionController', 'appReady']

export function apply(ctx, { text, cwd, preset }) {
  ctx.appReady.onReady(async () => {
    const { sessionId } = await ctx.sessionController.create({ sessionId: 'web', cwd, agentPreset: preset })
    const request = { sessionId, requestId: 'first', mode: 'queue', content: [{ type: 'text', text }] }
    await ctx.sessionController.prompt(request, new AbortController().signal)
  })
}
