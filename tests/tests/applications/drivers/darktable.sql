/* What darktable shows of each photo. A duplicate is named IMG_1.JPG#1. */
ATTACH 'data.db' AS data;
WITH facts(image_id, field, value) AS (
    SELECT id, 'rating', iif(flags & 8, -1, flags & 7) FROM images
    UNION ALL SELECT id, 'latitude', round(latitude, 5) FROM images
    UNION ALL SELECT id, 'longitude', round(longitude, 5) FROM images
    UNION ALL SELECT id, 'capture time', datetime_taken FROM images
    UNION ALL SELECT id, 'orientation', orientation FROM images
    UNION ALL SELECT id, 'lens', lens FROM images
    UNION ALL SELECT imgid, 'label', json_array('red', 'yellow', 'green', 'blue', 'purple') ->> color FROM color_labels
    UNION ALL SELECT id, json_array('creator', 'publisher', 'title', 'caption', 'rights', 'notes', 'version name') ->> key, value
        FROM meta_data WHERE key < 7
    /* The parameters of spots are mask ids, which darktable derives from the clock. */
    UNION ALL SELECT imgid, 'edit ' || operation, enabled || ' ' || iif(operation = 'spots', '', hex(op_params))
        FROM history
    UNION ALL SELECT imgid, 'module order', version FROM module_order WHERE imgid IN (SELECT imgid FROM history)
    UNION ALL SELECT imgid, 'tag', name FROM tagged_images JOIN data.tags ON tags.id = tagid
        WHERE name NOT LIKE 'darktable|%'
)
SELECT filename || iif(version > 0, '#' || version, '') AS photo, field, CAST(value AS TEXT) AS value
FROM facts JOIN images ON images.id = image_id;
