// What the mod draws: the row above the prompt, and its own passages in the chat.
import type { ElementTable, RenderElement } from 'claude-code'
import type { Listen, Report, View } from './protocol'

export const FRAME_MS: number = 120
const FRAMES: string = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'
/** Below this, the buttons lose their brackets so that the controls keep to one row. */
const ROOMY_COLUMNS: number = 100

export type Scene = {
  view: View
  columns: number
  work: { text: string; ms: number }[]
  listening?: Listen
  report?: Report
  press: (words: string) => Promise<void>
}

type Parts = Pick<ElementTable<'terminal'>, 'Box' | 'Text' | 'Button' | 'Select' | 'Markdown'>

export function band({ Box, Text, Button, Select }: Parts, scene: Scene): RenderElement {
  const { view, work, listening, report, press } = scene
  const chrome = scene.columns < ROOMY_COLUMNS ? ({ plain: true } as const) : {}
  const controls = view.isHidden ? undefined : (
    <Box columnGap={chrome.plain ? 2 : 1} flexWrap="wrap">
      <Box columnGap={1}>
        <Text dimColor>{view.title}</Text>
        <Select key="mode" options={view.modes} value={view.mode} onSelect={mode => void press(mode)} />
      </Box>
      {view.buttons.map(({ key, label, words, isOn }) => {
        const mark = isOn || (listening && words === 'ask') ? '●' : ''
        return <Button key={key} label={mark + label} onPress={() => press(words)} {...chrome} />
      })}
    </Box>
  )
  return (
    <Box columnGap={2} flexWrap="wrap">
      {controls}
      {work.map(({ text, ms }) => (
        <Text color="suggestion" wrap="truncate-middle">
          {`${FRAMES[Math.floor(ms / FRAME_MS) % FRAMES.length]} ${text} ${Math.floor(ms / 1000)} ${view.seconds}`}
        </Text>
      ))}
      {listening && <Text color="suggestion">{listening.text}</Text>}
      {report && !listening && work.length === 0 && <Text color={report.tone}>{report.text}</Text>}
    </Box>
  )
}

export function passage({ Box, Text, Markdown }: Pick<Parts, 'Box' | 'Text' | 'Markdown'>, text: string): RenderElement {
  return (
    <Box flexDirection="column" marginTop={1} paddingLeft={2}>
      <Text dimColor>deliberation</Text>
      <Markdown text={text} />
    </Box>
  )
}
