// The mod against a scripted program. The real one is tested with it in `crates/app/tests/real_council`.
import type { On } from 'claude-code'
import { expect, mock, test } from 'claude-code/testing'
import type { Engine } from 'claude-code/testing'
import type { Effect, Request } from '../hooks/protocol'

const DRAW: Effect = {
  do: 'draw',
  title: 'council',
  mode: 'off',
  modes: ['off', 'auto'].map(value => ({ value, label: value })),
  buttons: ['ask', 'hide'].map(key => ({ key, label: key, words: key })),
  isHidden: false,
  seconds: 's',
  command: { description: 'Council', argumentHint: 'off' },
}

type Script = (request: Request | 'check') => Effect[]

/** Starts a session whose program follows the script. Returns what the other Stop hooks saw of our mark. */
async function start($: Engine, on: On, script: Script): Promise<(string | undefined)[]> {
  const marks: (string | undefined)[] = []
  let mark: string | undefined
  mock.clock(on)
  on('session.start', (_, e) => ({ cwd: e.cwd }))
  on('session.version', () => ({ value: { version: '2.1.358' } }))
  on('command.register', () => ({ value: { command: 'council' } }))
  on('process.hookEnv', () => ({ value: {} }))
  on('ui.log', () => ({ value: undefined }))
  on('env.set', (_, e) => {
    mark = e.value
    return { value: { isSet: true } as never }
  })
  on('classic.Stop', () => {
    marks.push(mark)
    return { block: 'Theirs.' }
  })
  on('process.spawn', async function* (_, e) {
    const effects = script(e.argv.includes('hook') ? 'check' : JSON.parse(e.input ?? ''))
    const lines = effects.map(effect => `${JSON.stringify(effect)}\n`).join('')
    // A piece may end anywhere in a line.
    for (const text of lines.match(/[^]{1,7}/g) ?? []) yield { stream: 'stdout' as const, text }
    return { value: { code: 0, signal: null } }
  })
  await $.session.start({ cwd: '/project', surface: 'terminal', isInteractive: true })
  return marks
}

for (const surface of ['terminal', 'desktop'] as const) {
  const props = { hasSurvey: false, isCollapsed: false, isWorking: false, maxRows: 10, bodyColumns: 75 }
  const band = { plugin: 'deliberation', component: 'AbovePrompt', surface, props } as never

  test(`on ${surface}, the controls send their words and the band shows the program's answer`, async ($, on) => {
    const pressed: unknown[] = []
    await start($, on, request => {
      if (request === 'check' || request.step === 'draw') return [DRAW]
      pressed.push(request.text)
      return request.text === 'ask' ? [{ do: 'listen', text: 'Ask away', taken: 'Taken' }] : [DRAW]
    })
    const ui = await $.ui.mount(band)
    await ui.select({ key: 'mode', value: 'auto' })
    await ui.press({ key: 'ask' })
    expect(await ui.find({ type: 'Text', text: /Ask away/ })).toBeDefined()
    await ui.press({ key: 'ask' })
    expect(await ui.find({ type: 'Text', text: /Ask away/ })).toBeUndefined()
    expect(pressed).toEqual(['auto', 'ask', 'ask'])
  })

  test(`on ${surface}, a block joins those of the other Stop hooks and its outcome is shown`, async ($, on) => {
    const report: Effect = { do: 'report', text: 'blocked · $0.01', tone: 'error' }
    const marks = await start($, on, request =>
      request === 'check' ? [{ do: 'work', text: 'codex' }, report, { do: 'block', text: 'Ours.' }] : [DRAW],
    )
    const ui = await $.ui.mount(band)
    const { block } = await $.classic.Stop({ stop_hook_active: false, session_id: 'chat' })
    expect(block).toBe('Ours.\n\nTheirs.')
    expect(marks).toEqual(['chat'])
    expect(await ui.find({ type: 'Text', text: /blocked · \$0.01/ })).toBeDefined()
    expect(await ui.find({ type: 'Text', text: /codex/ })).toBeUndefined()
  })
}

for (const failing of ['from the start', 'at the check'] as const) {
  test(`a program that fails ${failing} leaves the turn to the hooks`, async ($, on) => {
    const marks = await start($, on, request => {
      if (request === 'check' || failing === 'from the start') throw new Error('not found')
      return [DRAW]
    })
    expect((await $.classic.Stop({ stop_hook_active: false })).block).toBe('Theirs.')
    expect(marks).toEqual([undefined])
  })
}
