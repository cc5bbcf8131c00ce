export const register = on => {
  on('turn.complete', async ($, e, next) => {
    const { stdout } = await $.process.run(['git', 'status', '--porcelain=v1', '-z'])
    const paths = stdout.split('\0').filter(Boolean).map(entry => entry.slice(3))
    $.ui.log(`${paths.length} uncommitted file(s): ${paths.slice(0, 6).join(', ')}`)
    return next(e)
  })
}
