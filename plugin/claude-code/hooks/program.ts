export const PROGRAM: string = "deliberation"
export const VERSION: string = "0.1.0"
