// Uses the pages in $PAGES as a person would. `test`, beside this, makes them.
'use strict';

const assert = require('node:assert/strict');
const path = require('node:path');
const {after, test} = require('node:test');
const {pathToFileURL} = require('node:url');
const {chromium} = require('playwright-core');

const browser = chromium.launch({executablePath: process.env.CHROMIUM, args: ['--disable-gpu', '--disable-quic']});
after(async () => (await browser).close());

/** A test of one page, which must raise no error and fetch nothing. */
function onPage(name, title, use) {
    test(title, async () => {
        const page = await (await browser).newPage({viewport: {width: 1500, height: 620}, offline: true});
        const [address, faults] = [pathToFileURL(path.join(process.env.PAGES, `${name}.html`)).href, []];
        page.on('pageerror', error => faults.push(error));
        page.on('console', message => faults.push(message.text()));
        page.on('request', request => request.url() === address || faults.push(request.url()));
        await page.goto(address);
        await page.locator('#ir .row').first().waitFor();
        await use(page, selector => page.locator(selector).allTextContents());
        await page.screenshot({path: path.join(process.env.PAGES, `${name}.png`)});
        assert.deepEqual(faults, []);
    });
}

for (const name of ['sum', 'sum-llvm']) {
    onPage(name, `${name}: a line of the source is marked in every column`, async (page, texts) => {
        await page.locator('#source .row', {hasText: 'print(total)'}).click();
        assert.deepEqual(await texts('#source .marked'), ['    print(total);']);
        assert.match((await texts('#ir .related')).join(), /= to_str %total\.\d+.*= print /);
        assert.match((await texts('#code .related')).join(), /irtool_rt_print/);
        assert.equal((await texts('#graph .related')).length, 1);
    });
}

onPage('sum', 'each pass shows what it changed, its time and its remarks', async (page, texts) => {
    await page.locator('#passes button').filter({has: page.getByText('inline', {exact: true})}).click();
    assert.match((await texts('#ir .dropped')).join(), /call @square/);
    assert.match((await texts('#ir .added')).join(), /= mul /);
    assert.match((await texts('#remarks p')).join(), /Line 10: inlined @square/);
    assert.match((await texts('#passes [aria-current]'))[0], /^inline\+\d+ −\d+\.\d+$/);
    await page.keyboard.press('j');
    assert.match((await texts('#ir h2 span'))[0], /IR after \d+\. thread-jumps/);
});

onPage('sum', 'a value is marked in its pinned versions, the source, the graph and the code', async (page, texts) => {
    await page.locator('#passes button', {hasText: 'licm'}).last().click();
    await page.getByRole('button', {name: 'Pin'}).click();
    await page.locator('#passes button').last().click();
    const value = page.locator('#ir .row', {hasText: '= mul '}).locator('.value').first();
    const name = await value.textContent();
    await value.click();
    for (const column of ['#ir', '.pinned']) {
        assert.deepEqual(await texts(`${column} .value.marked`), [name, name]);
    }
    assert.deepEqual(await texts('#source .marked'), ['    return x * x;']);
    assert.match((await texts('#code .marked')).join(), /mulsd|fmul/);
    assert.equal((await texts('#graph .marked')).length, 1);
    await page.getByRole('button', {name: 'Close'}).click();
    assert.equal(await page.locator('.pinned').count(), 0);
});

onPage('hostile', 'text from the program stays text', async (page, texts) => {
    for (const button of await page.locator('#passes button').all()) await button.click();
    const markup = '</script><img src=x onerror="window.broken=1"><!--';
    assert.ok((await texts('#source .row')).includes(`  set [${markup}] to (join (${markup}) [${markup}])`));
    assert.match((await texts('#function option')).join(), /<\/script><img/);
    assert.equal(await page.locator('img').count(), 0);
    assert.equal(await page.evaluate('window.broken'), undefined);
});

onPage('large', 'a large project has elements only for what is in sight, and a line finds its script', async (page, texts) => {
    await page.locator('#source .rows').evaluate(rows => rows.scrollTo(0, rows.scrollHeight));
    await page.locator('#source .row[data-margin="7298"]', {hasText: 'change [y] by (1)'}).click();
    assert.match((await texts('#function option:checked'))[0], /Sprite 9/);
    assert.ok((await texts('#ir .related')).length > 0 && (await texts('#code .related')).length > 0);
    assert.ok(await page.locator('.row').count() < 200);
});
