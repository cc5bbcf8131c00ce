// What the bridge expects of the sidebar mod.
declare module 'claude-code' {
  interface EngineInterface {
    sidebar: {
      isOpen(): Promise<boolean>
      clear(entry: { consumer: string; key: string }): Promise<unknown>
      set(entry: {
        consumer: string
        key: string
        title: string
        lines: { text: string; kind: 'error' | 'ok' }[]
        until: 'stream'
      }): Promise<boolean>
    }
  }
}
