/* What digiKam shows of each photo. Its labels are tags below an internal tag. */
WITH RECURSIVE tag_paths(id, path) AS (
    SELECT id, name FROM Tags WHERE pid = 0
    UNION ALL SELECT Tags.id, path || '|' || name FROM Tags JOIN tag_paths ON Tags.pid = tag_paths.id
), facts(image_id, field, value) AS (
    SELECT imageid, 'rating', max(rating, 0) FROM ImageInformation
    UNION ALL SELECT imageid, 'capture time', substr(creationDate, 1, 23) FROM ImageInformation
        /* A photo without a capture time gets the creation time of its file. */
        WHERE abs(julianday(creationDate) - julianday('now')) > 1
    UNION ALL SELECT imageid, 'orientation', orientation FROM ImageInformation
    UNION ALL SELECT imageid, 'latitude', round(latitudeNumber, 5) FROM ImagePositions
    UNION ALL SELECT imageid, 'longitude', round(longitudeNumber, 5) FROM ImagePositions
    UNION ALL SELECT imageid, CASE type WHEN 1 THEN 'caption' WHEN 2 THEN 'headline' ELSE 'title' END, comment
        FROM ImageComments
    UNION ALL SELECT imageid, replace(property, 'copyrightNotice', 'rights'), value FROM ImageCopyright
    UNION ALL SELECT imageid, property, value FROM ImageProperties
    UNION ALL SELECT imageid, 'face', value FROM ImageTagProperties WHERE property = 'tagRegion'
    UNION ALL SELECT imageid, 'label', name FROM ImageTags JOIN Tags ON Tags.id = tagid
        WHERE name GLOB '* Label *' AND name NOT GLOB '* Label None'
    UNION ALL SELECT imageid, 'tag', path FROM ImageTags JOIN tag_paths ON tag_paths.id = tagid
        WHERE path NOT GLOB '_Digikam_Internal_Tags_*'
)
SELECT name AS photo, field, CAST(value AS TEXT) AS value FROM facts JOIN Images ON Images.id = image_id;
