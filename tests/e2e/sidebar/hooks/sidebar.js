// Open while the file ~/sidebar-open exists. Its entries are mirrored in ~/sidebar.json.
// Like the real one, it ignores `set` and `clear` while it is closed.
let entries = []
let host

const isOpen = async () => host.exists('sidebar-open')
const change = async next => {
  if (!(await isOpen())) return false
  entries = next()
  await host.write('sidebar.json', JSON.stringify(entries))
  return true
}

export const register = on => {
  on('engine.create', async (_, e, next) => ({
    ...(await next(e)),
    sidebar: {
      isOpen,
      set: entry => change(() => [...entries, entry]),
      clear: ({ consumer, key }) => change(() => entries.filter(old => old.consumer !== consumer || old.key !== key)),
    },
  }))

  on('session.start', async ($, e, next) => {
    const home = await $.env.get('HOME')
    host = { exists: name => $.fs.exists(`${home}/${name}`), write: (name, text) => $.fs.write(`${home}/${name}`, text) }
    return next(e)
  })
}
