// What passes between this mod and the program. `crates/app/src/band/` is the other side.

/** Where an exchange goes on. Only the program looks inside. */
export type Step = { step: string }
export type Request = Step & { text?: string; failure?: string }

export type View = {
  title: string
  mode: string
  modes: { value: string; label: string }[]
  buttons: { key: string; label: string; words: string; isOn?: boolean }[]
  isHidden: boolean
  seconds: string
  command: { description: string; argumentHint: string }
}

export type Report = { do: 'report'; text: string; tone: 'text' | 'success' | 'warning' | 'error' }
export type Listen = { do: 'listen'; text: string; taken: string }
export type Fork = { do: 'fork'; prompt: string; then: Step }
export type Submit = { do: 'submit'; prompt: string; text: string; locked: string[]; refusal: string; then: Step }
export type Block = { do: 'block'; text: string }

/** These are left to whoever started the program. The others only change the screen. */
export type Sequel = Fork | Submit | Block

export type Effect =
  | ({ do: 'draw' } & View)
  | { do: 'work'; text: string }
  | { do: 'log'; text: string }
  | { do: 'note'; text: string }
  | { do: 'pane'; title: string; text: string; opens: boolean }
  | Report
  | Listen
  | Sequel
