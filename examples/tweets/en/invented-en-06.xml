<author lang="en">
	<documents>
		<document><![CDATA[Leafs blow a two goal lead in the third. Tradition, eh]]></document>
		<document><![CDATA[Shovelled the driveway twice before noon. Thanks, Calgary]]></document>
		<document><![CDATA[Beer league hockey tonight, pray for my knees boys]]></document>
		<document><![CDATA[Ottawa needs a real plan for transit #cdnpoli]]></document>
		<document><![CDATA[Jays bullpen is going to be the end of me]]></document>
		<document><![CDATA[Snow tires on. Bring it, Alberta]]></document>
		<document><![CDATA[Good game bud, that goalie stole it]]></document>
	</documents>
</author>
