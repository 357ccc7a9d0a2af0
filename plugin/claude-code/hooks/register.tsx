// The band, `/council` and fresh eyes, as a view over the program: events go to it, and its effects are carried out.
import type { EngineInterface, Register, Timer } from 'claude-code'
import { FRAME_MS, band, passage } from './band'
import { PROGRAM, VERSION } from './program'
import type { Effect, Fork, Listen, Report, Request, Sequel, Submit, View } from './protocol'

const PANE: string = 'exchange'
const OUR_TOOLS: string = 'mcp__plugin_deliberation_deliberation__'

/** Work that Esc stops. It is drawn once it has a `text`. */
type Job = { control: AbortController; text?: string; since: number }
/** A prompt of ours whose answer is wanted, and its turn once that has begun. */
type Awaited = Submit & { turnId?: string; answer: (text: string) => void }

/** Unset while the program is missing or does not fit. The mod then does nothing. */
let view: View | undefined
let report: Report | undefined
let listening: Listen | undefined
let awaited: Awaited | undefined
let exchange: Job | undefined
let taking: string | undefined
let paneText: string = ''
let ticker: Timer | undefined
const jobs: Set<Job> = new Set()

const newJob = (): Job => ({ control: new AbortController(), since: 0 })
const isStopped = (job: Job): boolean => job.control.signal.aborted

function redraw($: EngineInterface): void {
  $.ui.invalidate('ui.render')
  if ([...jobs].some(job => job.text)) {
    ticker ??= $.clock.every(FRAME_MS, () => $.ui.invalidate('ui.render'))
  } else {
    ticker?.cancel()
    ticker = undefined
  }
}

async function during<T>($: EngineInterface, job: Job, work: () => Promise<T>): Promise<T> {
  jobs.add(job)
  try {
    return await work()
  } finally {
    jobs.delete(job)
    redraw($)
  }
}

function stopAll($: EngineInterface): void {
  for (const job of jobs) job.control.abort()
  jobs.clear()
  awaited?.answer('')
  report = listening = awaited = exchange = undefined
  redraw($)
}

async function show($: EngineInterface, effect: Exclude<Effect, Sequel>, job: Job): Promise<void> {
  switch (effect.do) {
    case 'draw':
      if (effect.command.description !== view?.command.description) {
        await $.command.register({ name: 'council', immediate: true, ...effect.command })
      }
      view = effect
      break
    case 'work':
      job.since ||= await $.clock.now()
      job.text = effect.text
      report = undefined
      break
    case 'report':
      report = effect
      break
    case 'listen':
      listening = listening ? undefined : effect
      break
    case 'log':
      $.ui.log(effect.text)
      break
    case 'note':
      await $.session.append({
        message: { type: 'system', name: 'deliberation.note', content: [{ type: 'text', text: effect.text }] },
      })
      break
    case 'pane':
      paneText = effect.text
      if (!effect.opens) break
      if ((await $.ui.panes()).some(pane => pane.id === PANE)) await $.ui.close({ id: PANE })
      else await $.ui.open({ id: PANE, title: effect.title })
  }
  redraw($)
}

/** Rejects if the program cannot start or does not end well. */
async function run($: EngineInterface, words: string[], input: object, job: Job): Promise<Sequel | undefined> {
  const env = await $.process.hookEnv()
  if (isStopped(job)) return undefined
  const child = $.process.spawn({ argv: [PROGRAM, ...words], input: JSON.stringify(input), env })
  job.control.signal.addEventListener('abort', () => void child.return({ code: null, signal: null }))
  let sequel: Sequel | undefined
  let unread = ''
  for await (const { stream, text } of child) {
    if (isStopped(job)) break
    if (stream !== 'stdout') continue
    const lines = (unread + text).split('\n')
    unread = lines.pop() ?? ''
    for (const effect of lines.map((line): Effect => JSON.parse(line))) {
      if (effect.do === 'fork' || effect.do === 'submit' || effect.do === 'block') sequel = effect
      else await show($, effect, job)
    }
  }
  if (isStopped(job)) return undefined
  const { code, signal } = await child.result
  if (code !== 0) throw new Error(`${PROGRAM} ${words.join(' ')}: ${signal ?? code}`)
  return sequel
}

async function ask($: EngineInterface, request: Request, job: Job): Promise<Sequel | undefined> {
  const { version } = await $.session.version()
  const input = { ...request, plugin: VERSION, claudeCode: version, isConsulting: exchange !== undefined }
  return run($, ['band'], input, job)
}

/** Returns after the program's first answer. If that begins an exchange, the rest goes on in the background. */
async function tell($: EngineInterface, request: Request): Promise<void> {
  const job = newJob()
  try {
    const sequel = await ask($, request, job)
    if (sequel) void converse($, sequel, job)
  } catch (error) {
    // Until there is a view, the session's first hook is the one to speak.
    if (view && request.step !== 'draw') $.ui.log(String(error))
  }
}

async function converse($: EngineInterface, first: Sequel, job: Job): Promise<void> {
  exchange = job
  await during($, job, async () => {
    redraw($)
    let sequel: Sequel | undefined = first
    while (sequel && sequel.do !== 'block') {
      const said: object = sequel.do === 'fork' ? await fork($, sequel, job) : await submit($, sequel, job)
      sequel = await ask($, { ...sequel.then, ...said }, job)
    }
  }).catch((error: unknown) => isStopped(job) || $.ui.log(String(error)))
  if (exchange === job) exchange = undefined
}

async function fork($: EngineInterface, { prompt }: Fork, job: Job): Promise<object> {
  const reply = await $.model.fork({ prompt }, { signal: job.control.signal })
  return reply.isAnswered ? { text: reply.text } : { failure: reply.reason }
}

async function submit($: EngineInterface, effect: Submit, job: Job): Promise<object> {
  await show($, { do: 'work', text: effect.text }, job)
  const answer = new Promise<string>(resolve => (awaited = { ...effect, answer: resolve }))
  const { drop } = await $.prompt.submit({ text: effect.prompt })
  const text = drop === undefined ? await answer : ''
  if (!isStopped(job)) awaited = undefined
  return { text }
}

export const register: Register = on => {
  on('session.start', async ($, e, next) => {
    await tell($, { step: 'draw' })
    return next(e)
  })

  on('command.run', { command: 'council' }, async ($, e) => {
    await tell($, { step: 'typed', text: e.args })
    return {}
  })

  on('ui.render', { component: 'AbovePrompt' }, async ($, e, next) => {
    const now = await $.clock.now()
    const work = [...jobs].flatMap(({ text, since }) => (text ? [{ text, ms: now - since }] : []))
    if (!view || e.props.hasSurvey || e.surface === 'mobile') return next(e)
    if (view.isHidden && work.length === 0 && !listening) return next(e)
    const press = (text: string): Promise<void> => tell($, { step: 'pressed', text })
    return band($.ui.resolve(e), { view, columns: e.props.bodyColumns, work, listening, report, press })
  })

  on('ui.render', { component: 'Pane', requestId: 'exchange' }, ($, e) => {
    const { Markdown } = $.ui.resolve(e)
    return <Markdown key="messages" text={paneText} />
  })

  on('ui.render', { plugin: 'deliberation', component: 'note' }, ($, e) => passage($.ui.resolve(e), String(e.props.text)))

  on('prompt.submit', async ($, e, next) => {
    const isTyped = ['composer', 'bridge', 'sdk'].includes(e.origin.kind) && !e.command && !e.isMeta
    if (!listening || !isTyped || !e.text.trim()) return next(e)
    const { taken } = listening
    listening = undefined
    await tell($, { step: 'typed', text: `ask ${e.text}` })
    // A dropped prompt is put back in the box.
    taking = e.text
    return { drop: taken }
  })

  on('prompt.change', async ($, e, next) => {
    if (e.text && e.text === taking) {
      taking = undefined
      await $.prompt.fill({ text: '' })
    }
    return next(e)
  })

  on('turn.start', ($, e, next) => {
    if (awaited && e.agentId === undefined && e.text.includes(awaited.prompt.slice(0, 100))) awaited.turnId = e.turnId
    return next(e)
  })

  on('turn.complete', ($, e, next) => {
    if (awaited?.turnId === e.turnId) awaited.answer(e.reason === 'answer' ? e.answer : '')
    // The turn may have used up a deep review, and a terminal may have set another mode.
    if (e.agentId === undefined) void tell($, { step: 'draw' })
    return next(e)
  })

  on('tool.call', async ($, e, next) => {
    if (awaited?.turnId && awaited.locked.includes(e.tool)) return { deny: awaited.refusal }
    if (!view || !e.tool.startsWith(OUR_TOOLS)) return next(e)
    const job = newJob()
    const result = await during($, job, async () => {
      await show($, { do: 'work', text: e.tool.slice(OUR_TOOLS.length) }, job)
      return next(e)
    })
    if (!isStopped(job) && result.text) void tell($, { step: 'called', text: result.text })
    return result
  })

  on('classic.Stop', async ($, e, next) => {
    if (!view) return next(e)
    const job = newJob()
    let ours: Sequel | undefined
    try {
      ours = await during($, job, () => run($, ['hook', 'claude', '--band'], e, job))
    } catch {
      if (!isStopped(job)) return next(e)
    }
    // Every Stop hook runs, and ours learns from this that the turn has had its check.
    await $.env.set('DELIBERATION_CHECKED', e.session_id)
    try {
      const others = await next(e)
      return ours?.do === 'block' ? { ...others, block: [ours.text, others.block ?? ''].join('\n\n').trim() } : others
    } finally {
      await $.env.set('DELIBERATION_CHECKED', undefined)
    }
  })

  on('ui.key', { component: 'Prompt', key: 'escape' }, async ($, e, next) => {
    // Over a draft, the key closes a menu or leaves vim's insert mode.
    if (!(await $.prompt.read()).text) stopAll($)
    return next(e)
  })

  on('session.stop', ($, e, next) => {
    stopAll($)
    return next(e)
  })

  on('session.end', ($, e, next) => {
    stopAll($)
    return next(e)
  })
}
