-- What an import cannot give the test wiki: watchers, languages and a suppressed revision.
INSERT INTO watchlist (wl_user, wl_namespace, wl_title)
VALUES (1, 0, 'Owl'), (2, 0, 'Owl'), (3, 0, 'Owl'), (1, 0, 'Hawk');

INSERT INTO langlinks (ll_from, ll_lang, ll_title)
SELECT page_id, column1, 'Strix'
FROM page, (VALUES ('de'), ('es'), ('fr'), ('ja'), ('nl'), ('zh'))
WHERE page_namespace = 0 AND page_title = 'Owl';

-- 1 hides the text, and 4 the author.
UPDATE revision SET rev_deleted = 1 + 4 WHERE rev_timestamp = '20200601000000';
