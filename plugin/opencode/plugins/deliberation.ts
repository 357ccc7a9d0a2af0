// Hands each prompt and each finished turn to `deliberation hook opencode`, which holds every rule.
import { spawn } from "node:child_process"
import type { Plugin } from "@opencode-ai/plugin"

const PROGRAM: string = "deliberation"
const TIME_LIMIT_SECONDS: number = 330

type Verdict = { decision?: "block"; reason?: string; systemMessage?: string }
type Part = { type: string; text?: string; synthetic?: boolean }

const textOf = (parts: Part[]): string =>
  parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n")

function hook(payload: object, signal?: AbortSignal): Promise<Verdict> {
  return new Promise((resolve) => {
    const child = spawn(PROGRAM, ["hook", "opencode", "--time-limit", String(TIME_LIMIT_SECONDS)], {
      stdio: ["pipe", "pipe", "ignore"],
      signal,
    })
    const stop = (): void => void child.kill()
    process.once("exit", stop)
    const end = (verdict: Verdict): void => {
      process.off("exit", stop)
      resolve(verdict)
    }
    let output = ""
    child.stdout.setEncoding("utf8").on("data", (piece: string) => (output += piece))
    child.stdin.on("error", () => {}).end(JSON.stringify(payload))
    child.on("error", () => end({ systemMessage: `Council: not reviewed. ${PROGRAM} did not start.` }))
    child.on("close", (code) => end(code === 0 && output.trim() ? JSON.parse(output) : {}))
  })
}

export const Council: Plugin = async ({ client, directory }) => {
  // `opencode run` exits as soon as the turn ends, so nobody would read a verdict.
  if (process.argv.slice(2).includes("run")) return {}

  /** Chats whose turn has yet to be checked, and whether it follows a block of ours. */
  const turns = new Map<string, { isAfterBlock: boolean }>()
  const checks = new Map<string, AbortController>()
  const sentBack = new Set<string>()
  const send = (id: string, event: string, fields: object, signal?: AbortSignal): Promise<Verdict> =>
    hook({ hook_event_name: event, session_id: id, cwd: directory, ...fields }, signal)

  async function check(id: string, isAfterBlock: boolean): Promise<void> {
    const control = new AbortController()
    checks.set(id, control)
    const last = (await client.session.messages({ path: { id } })).data?.at(-1)
    // An interrupted turn goes into the next check.
    if (last?.info.role !== "assistant" || last.info.error) return
    const fields = { last_assistant_message: textOf(last.parts), stop_hook_active: isAfterBlock }
    const { decision, reason, systemMessage } = await send(id, "Stop", fields, control.signal)
    if (control.signal.aborted) return
    if (systemMessage) {
      const variant = decision ? "warning" : "info"
      await client.tui.showToast({ body: { message: systemMessage, variant, duration: 15000 } })
    }
    if (!decision || !reason) return
    sentBack.add(id)
    // Left unnamed, the agent would be the default one, which may write where the user's could not.
    const { mode: agent, providerID, modelID } = last.info
    const body = { agent, model: { providerID, modelID }, parts: [{ type: "text" as const, text: reason }] }
    await client.session.promptAsync({ path: { id }, body })
  }

  return {
    "chat.message": async ({ sessionID: id }, { parts }) => {
      // A subagent's work is part of its parent's turn.
      if ((await client.session.get({ path: { id } })).data?.parentID) return
      checks.get(id)?.abort()
      turns.set(id, { isAfterBlock: sentBack.delete(id) })
      await send(id, "UserPromptSubmit", { prompt: textOf(parts) })
    },
    "tool.execute.after": async ({ tool, sessionID: id, args }, { output }) => {
      if (tool === "bash" && turns.has(id)) await send(id, "afterShellExecution", { command: args?.command, output })
    },
    event: async ({ event }) => {
      if (event.type !== "session.idle") return
      const id = event.properties.sessionID
      const turn = turns.get(id)
      turns.delete(id)
      if (turn) await check(id, turn.isAfterBlock)
    },
  }
}
